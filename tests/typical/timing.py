USES = {}
