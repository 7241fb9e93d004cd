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
