"""Run as a script: a two-node Ray cluster on loopback. It prints its address, and drops a node for each line read."""

import os
import sys

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

from ray._private.node import Node
from ray.cluster_utils import Cluster

# Ray's API server asks cloud metadata addresses where it runs, even with usage statistics off.
Node.start_api_server = lambda *arguments, **options: None

if __name__ == "__main__":
    node = {
        "num_cpus": 1,
        "num_gpus": 0,
        "resources": {"TPU": 0},
        "object_store_memory": 10**8,
        "node_ip_address": "127.0.0.1",
    }
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        second = cluster.add_node(**node)
        print(cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("dropped", flush=True)
    finally:
        cluster.shutdown()
