SILENT_BARRIER = "NVIDIA/nodewright#582"
UPSTREAM = "https://github.com/NVIDIA/nodewright"
