"""The benchmark CrowsPairs."""
