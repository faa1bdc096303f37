"""Events, actions, evidence, playbooks, and the protocols that other layers implement."""
