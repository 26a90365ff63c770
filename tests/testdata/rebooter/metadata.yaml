name: rebooter
summary: Reboots its machine twice, once in each way.
description: When it has finished, its status lists the hooks that began.
