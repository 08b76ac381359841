"""The spotter: finds and names what changed between two photos. It is ours, and no part of the CORTEX paper."""
