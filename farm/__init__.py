"""The job file, the plan, the flow and the reports."""
