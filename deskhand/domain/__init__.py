"""Events, actions, evidence, conversations, and the protocols that other layers implement."""
