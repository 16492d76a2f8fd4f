"""FlowJo 10 workspaces."""
