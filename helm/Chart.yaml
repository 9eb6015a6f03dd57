apiVersion: v2
name: framefuse
description: Finds edited copies of known videos, in uploads and in live streams.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
