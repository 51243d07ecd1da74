"""Dataset designs, control variates, means with standard errors, and limits in n."""
