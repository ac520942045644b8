// Package laptop runs the built-in agent on the user's own machine. It is the same
// worker as in a pod, talking to a gateway in this process that knows only one user.
package laptop
