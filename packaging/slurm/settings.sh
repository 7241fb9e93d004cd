# shellcheck shell=bash disable=SC2034
# Read by the three scripts beside it.

# Slurm gives its scripts no search path. Add the folder of scontrol if it is elsewhere.
export PATH=/usr/local/bin:/usr/bin:/bin
service_settings=/etc/default/opencl-exporter
# A job's hold ends by itself after this long, should its epilog never run.
longest_hold_seconds=$((7 * 24 * 3600))

# The commands must see what the service sees. Its file is systemd's, so it is read and not run.
if [[ -r $service_settings ]]; then
    while read -r line || [[ -n $line ]]; do
        [[ ${line%$'\r'} =~ ^([A-Za-z_][A-Za-z_0-9]*)[[:space:]]*=[[:space:]]*(.*)$ ]] || continue
        name=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]}
        case $value in \"*\" | \'*\') value=${value:1:-1} ;; esac
        if [[ $name == PATH ]]; then value+=:$PATH; fi
        export "$name=$value"
    done <"$service_settings"
fi

complain() {
    echo "$*" >&2
    logger --tag opencl-exporter-slurm -- "$*" 2>/dev/null
}
