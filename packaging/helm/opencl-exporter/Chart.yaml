apiVersion: v2
name: opencl-exporter
description: Prometheus exporter for OpenCL devices, on each node
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [opencl, gpu, prometheus, exporter]
