"""The job file, the plan, the flow and the reports. It is used through the `drapefarm` command."""

__all__: list[str] = []
