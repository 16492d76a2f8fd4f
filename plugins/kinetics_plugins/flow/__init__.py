"""From cytometer events to generation counts: what the flow plugins share."""
