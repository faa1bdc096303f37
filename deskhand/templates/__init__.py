"""Reply templates and playbook expressions, evaluated in a sandbox."""
