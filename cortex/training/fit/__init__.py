"""`cortex fit`: CORTEX and DIRL on a user's own dataset, on equal terms."""
