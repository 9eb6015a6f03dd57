"""A client for the gateway, with the interface of `framefuse.Catalog`."""

from framefuse_client.client import Client, Job, JobState
from framefuse_wire.channels import Credentials

__all__ = ["Client", "Credentials", "Job", "JobState"]
