# shellcheck shell=bash disable=SC2034
# Read by the three scripts beside it. An upgrade replaces this file, so put your own values into the one named below.

# Slurm gives its scripts no search path. Add the folder of scontrol, slurmd or jq if it is elsewhere.
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin
# With the service's folder, the commands also read its /etc/default/opencl-exporter.
export STATE_DIRECTORY=/var/lib/opencl-exporter
# A job's hold ends by itself after this long, or after the job's time limit if that is later.
longest_hold_seconds=$((7 * 24 * 3600))
# Hold every card during each job, for jobs that use cards without asking Slurm for them.
hold_every_card=no
# Refuse a job when one of its cards has a critical problem.
refuse_jobs=no
# How long the epilog waits for the probes that are due.
epilog_wait_seconds=10
# Where the prolog keeps the device file of each of the node's GPUs.
gpu_files=/run/opencl-exporter-slurm-gpus
own_settings=/etc/default/opencl-exporter-slurm

complain() {
    echo "$*" >&2
    logger --tag opencl-exporter-slurm -- "$*" 2>/dev/null || true
}

# is_on NAME
is_on() {
    case ${!1,,} in
    yes | true | on | 1) return 0 ;;
    no | false | off | 0 | '') ;;
    *) complain "$1 in $own_settings is neither yes nor no, and counts as no" ;;
    esac
    return 1
}

read_own_settings() {
    local - path=$PATH name
    local -A defaults=([longest_hold_seconds]=$longest_hold_seconds [epilog_wait_seconds]=$epilog_wait_seconds)
    set +u
    trap 'PATH=$path complain "$own_settings has a mistake: write one name=value a line"' ERR
    # An editor on Windows leaves a byte order mark and carriage returns.
    # shellcheck source=/dev/null
    source <(tr '\r' '\n' <"$own_settings" | LC_ALL=C sed -E 's/^\xef\xbb\xbf//
        s/^\s*(\w+_seconds|hold_every_card|refuse_jobs)\s*=\s*/\L\1=/I')
    trap - ERR
    PATH+=:$path
    for name in "${!defaults[@]}"; do
        [[ ! ${!name} =~ ^(0|[1-9][0-9]{0,8})$ || $name=${!name} == longest_hold_seconds=0 ]] || continue
        complain "$name in $own_settings is not a plain number of seconds, and counts as ${defaults[$name]}"
        printf -v "$name" %s "${defaults[$name]}"
    done
}

if [[ -r $own_settings ]]; then read_own_settings; fi
