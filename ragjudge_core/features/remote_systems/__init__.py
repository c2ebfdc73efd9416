"""Systems that are asked over HTTP: a team's own service, and a Bedrock knowledge base."""
