package tools

// Push stands in approvals.require for every git push and pull request. No tool has this name.
const Push = "push"
