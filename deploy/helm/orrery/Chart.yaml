apiVersion: v2
name: orrery
description: Ask about and change your infrastructure in plain language, without trusting the model
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
