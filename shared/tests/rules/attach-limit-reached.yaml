- about: from 1.32 an attachment that no pod uses takes a slot
  from: attach-limit
  change: {Pod/app/y: null}
  findings: [error attach-limit-reached Node/node-a manual]
  says: [1 of them by no pod there]
- about: before that it does not
  from: attach-limit
  change: {Pod/app/y: null}
  version: "1.31"
  findings: []
