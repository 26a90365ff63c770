name: witness
summary: Records when it acts as leader
description: A charm for tests.
