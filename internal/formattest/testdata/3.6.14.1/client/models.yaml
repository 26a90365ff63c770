controllers:
  sample:
    models:
      admin/controller:
        uuid: 42a6a9bb-f5f9-4abe-ac84-42baa8fc59ef
        type: iaas
      admin/default:
        uuid: 6827901a-fea7-4c10-ad07-7b8378e100cc
        type: iaas
    current-model: admin/default
