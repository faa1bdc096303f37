"""A team's settings, playbooks and templates, and how they are loaded from its folder."""
