#!/usr/bin/env bash
# Runs inside the system that boot.sh starts: the installed Slurm examples under a real Slurm of one node.
set -euo pipefail
cd /check
# shellcheck source=tests/packaging/assert.sh
source assert.sh
trap '[[ $? -eq 0 ]] || tail -n 20 /var/log/slurm/*' EXIT

examples=/usr/share/opencl-exporter/slurm
cat >/etc/slurm/slurm.conf <<END
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
NodeName=$(hostname -s) NodeAddr=127.0.0.1
PartitionName=all Nodes=ALL Default=YES
HealthCheckProgram=$examples/health-check
HealthCheckInterval=5
Prolog=$examples/prolog
Epilog=$examples/epilog
END
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
# Slurm resolves no address on a host that has only loopback, unless that has a second one.
ip address add 127.0.0.2/8 dev lo
systemctl start munge slurmctld slurmd

node_is() { prints "$1" sinfo --noheader --format '%T %E'; }

eventually "Slurm: the node is up" node_is '^idle'
srun sh -c 'until [ -e /check/job-may-end ]; do sleep 0.2; done' &
eventually "Slurm: probes are paused during a job" prints 'paused\{scope="probe"\} 1' curl -s http://127.0.0.1:10146/metrics
touch job-may-end
holds "Slurm: the job succeeds" wait $!
eventually "Slurm: probes go on after it" prints 'paused\{scope="probe"\} 0' curl -s http://127.0.0.1:10146/metrics
echo OPENCL_EXPORTER_DEVICES_EXPECT=gpu=1 >>/etc/default/opencl-exporter
eventually "Slurm: a card too few drains the node" node_is '^drained opencl-exporter: 0 of the 1 device'
sed -i '$d' /etc/default/opencl-exporter
eventually "Slurm: the node comes back" node_is '^idle none'
scontrol update NodeName="$(hostname -s)" State=DRAIN Reason='new fans'
$examples/health-check
holds "Slurm: an administrator's drain stays" node_is '^drained new fans'
systemctl stop slurmd slurmctld

# The same node with two replayed cards. Slurm's first GPU is the second card.
first=0000:1a:00.0 second=0000:1b:00.0
state=/var/lib/opencl-exporter
cards() {
    jq ".platforms[0].devices |= .[:2] ${1:+| .platforms[0].devices[1].faults = {$1\}}" nvidia-10x-rtx2080ti.json >cards/new
    mv cards/new cards/libnvidia.so.json
}
cards
echo "{\"devices\": [{\"pci_address\": \"$first\", \"minor\": 3}, {\"pci_address\": \"$second\", \"minor\": 2}]}" >cards/libnvidia-ml.so.1.json
ln -s null /dev/nvidia2
ln -s zero /dev/nvidia3
echo 'Name=gpu File=/dev/nvidia[2-3]' >/etc/slurm/gres.conf
sed -i 's/^NodeName=.*/& CPUs=2 Gres=gpu:2/' /etc/slurm/slurm.conf
printf '%s\n' GresTypes=gpu SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides \
    RebootProgram=/bin/true SchedulerParameters=nohold_on_prolog_fail >>/etc/slurm/slurm.conf
cp /etc/default/opencl-exporter defaults
printf '%s\n' OCL_ICD_VENDORS=/check/cards/libnvidia.so LD_LIBRARY_PATH=/check/cards OPENCL_EXPORTER_PROBE_MAX_MEMORY=16MiB \
    OPENCL_EXPORTER_PROBE_INTERVAL=4s >>/etc/default/opencl-exporter

# As the reboot of a diskless node does.
lose_state() {
    systemctl stop opencl-exporter
    find $state -mindepth 1 -delete
    systemctl start opencl-exporter
}
last_pass() { opencl-exporter check --cached --json | jq --arg id "$1" '.devices[] | select(.device_id == $id) | .probe.last_success_timestamp_seconds'; }
has_passed_since() { [[ $(last_pass "$1") != "$2" ]]; }
is_held() { grep -qs "$1" $state/hold-slurm-*.json; }
# start_job NAME: it takes one GPU, and runs until the file NAME is there.
start_job() {
    sbatch --quiet --gpus=1 --ntasks=1 --time=5 --job-name="$1" --output=/dev/null --wrap "touch $1.began; until [ -e $1 ]; do sleep 0.2; done"
}

lose_state
eventually "Slurm: both cards pass" prints 'OK: 2 devices present$' opencl-exporter check --cached
rm -r /var/lib/slurm/slurmctld/*
systemctl start slurmctld slurmd
eventually "Slurm: the node is up with its GPUs" node_is '^idle'
start_job one
eventually "Slurm: a job begins" test -e one.began
holds "Slurm: its card is held" is_held $second
passed=$(last_pass $second)
for _ in 1 2; do eventually "Slurm: the other card is still probed" has_passed_since $first "$(last_pass $first)"; done
equals "Slurm: the job's card is not" "$(last_pass $second)" "$passed"
start_job two
eventually "Slurm: a second job begins" test -e two.began
holds "Slurm: its card is held too" is_held $first
start_job three
touch one
eventually "Slurm: a waiting job takes the first one's card" test -e three.began
holds "Slurm: that card was probed between the two" has_passed_since $second "$passed"

touch three
echo "{\"devices\": [{\"pci_address\": \"$second\", \"fields\": {\"230\": 1}}]}" >cards/libnvidia-ml.so.1.json
eventually "Slurm: a card that needs a reset drains the node" node_is "^draining opencl-exporter: .*$second"
sed -i 's/"230": 1/"230": 0/' cards/libnvidia-ml.so.1.json
eventually "Slurm: it returns while the other card has its job" node_is '^mixed none'

# From here on the health check runs only when it is called.
sed -i '/^HealthCheck/d' /etc/slurm/slurm.conf
systemctl restart slurmctld slurmd
echo refuse_jobs=yes >/etc/default/opencl-exporter-slurm
cards 'corrupt: 1'
eventually "Slurm: the free card computes a wrong result" prints 'wrong result' opencl-exporter check --cached
cards
start_job four
eventually "Slurm: the prolog drains the node with its own reason" node_is '^draining opencl-exporter: .*wrong result'
eventually "Slurm: the job goes back into the queue" prints PENDING squeue --noheader --name=four --format=%T
holds "Slurm: it has not begun" test ! -e four.began
scancel --name=four
lose_state
$examples/health-check
holds "Slurm: a node that has lost its state stays out" node_is '^draining opencl-exporter: .*wrong result'
opencl-exporter clear $second
scontrol reboot "$(hostname -s)"
$examples/health-check
holds "Slurm: a node that is to be rebooted stays out" prints 'State=.*DRAIN' scontrol show node
scontrol cancel_reboot "$(hostname -s)"
$examples/health-check
holds "Slurm: it returns after clear" node_is '^mixed none'
touch two
eventually "Slurm: the last job ends" node_is '^idle'

systemctl stop slurmd slurmctld
cp defaults /etc/default/opencl-exporter
lose_state
