"""What fitted models expect at other times, at untested doses and of drug combinations."""
