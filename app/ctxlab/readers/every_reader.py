"""Every reader, in the order in which they are asked."""

from ctxlab.readers import agents, frameworks, telemetry
from ctxlab.readers.messages import MESSAGES

# The most particular shapes come first, since many formats wrap a plain message list.
READERS = (*agents.READERS, *telemetry.READERS, *frameworks.READERS, MESSAGES)
