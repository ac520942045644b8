# Seven children work on a repository in three waves, each on the merged work of the last. Their
# parent then runs the tests and pushes one branch. It needs a default model and the Secret "git".
#
#   kubectl apply -f examples/fan-out.yaml
#   kubectl agentrun tree three-waves
apiVersion: agentrun.dev/v1
kind: AgentRun
metadata:
  name: three-waves
spec:
  prompt: |
    Add a unit converter to the repository in app/, written in POSIX shell. Delegate it in three waves.

    1. One agent, core, writes lib/scale.sh. Its function `scale VALUE FACTOR` prints their product.
    2. Two agents, length and mass, build lib/length.sh (km_to_m) and lib/mass.sh (kg_to_g) on that.
    3. Four agents write the command `./convert FUNCTION VALUE` (cli), tests/length.sh (length-test),
       tests/mass.sh (mass-test), and a section of the README (docs).

    Start each wave with one call of run_agents, and wait until all its children are done. Merge their
    changes and commit before you start the next, since children begin with your files as they are then.

    At the end run every script in tests/. If they all pass, push the branch unit-converter.
  # Children get these too.
  instructions: |
    Follow the repository's conventions, and change only the files that your task names.
    Only the agent that has no parent commits and pushes, and never to the default branch.
  workspace:
    repositories: [{url: "https://git.example.com/team/app.git", secretName: git, push: [unit-converter]}]
    gitIdentity: {name: Three Waves, email: three-waves@example.com}
  limits:
    maxDepth: 1
    maxChildren: 7
    maxTreeTokens: 2000000
