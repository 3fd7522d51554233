"""The control protocol: its types, its two servers, its client, and the bridge to editors."""
