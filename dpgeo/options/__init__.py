"""Every option, declared once. The Python API, the command line and the QGIS plugin are built from these classes."""
