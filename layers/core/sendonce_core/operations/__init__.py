"""Work across all subjects: background jobs, and the status of the deployment."""
