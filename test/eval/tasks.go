package main

// task is a small job, and the program that judges it.
type task struct {
	name string
	// heldOut marks a task whose transcripts nobody reads to improve the agent.
	heldOut bool
	// files fill the workspace.
	files  map[string]string
	prompt string
	// event is sent once the run waits, and answer once it asks. The run must do so.
	event, answer string
	// children is how many child runs must succeed.
	children int
	// check runs in the workspace when the run has succeeded, with its result in $RESULT.
	check string
	// solution is a script that passes the check. It is there to test the check.
	solution string
}

const meanTest = `import unittest
from stats import mean

class Test(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([1, 2, 6]), 3)

unittest.main()
`

var tasks = []task{
	{
		name:     "write-file",
		prompt:   "Create the file greeting.txt with the text: hello",
		check:    `[ "$(cat greeting.txt)" = hello ]`,
		solution: `echo hello >greeting.txt`,
	},
	{
		name:     "look-up",
		files:    map[string]string{"server.conf": "host = example.com\nport = 7431\n"},
		prompt:   "Which port does server.conf set? Report the number.",
		check:    `echo "$RESULT" | grep -qw 7431`,
		solution: `cat server.conf`,
	},
	{
		name:     "fix-test",
		files:    map[string]string{"stats.py": "def mean(values):\n    return sum(values) / (len(values) - 1)\n", "test_stats.py": meanTest},
		prompt:   "`python3 test_stats.py` fails. Fix the bug in stats.py.",
		check:    `python3 -B -c 'from stats import mean; assert mean([1, 2, 6]) == 3 and mean([4]) == 4'`,
		solution: `sed 's/(len(values) - 1)/len(values)/' stats.py >new && mv new stats.py`,
	},
	{
		name:     "two-files",
		files:    map[string]string{"VERSION": "1.4.0\n", "chart.yaml": "name: app\nversion: 1.4.0\n"},
		prompt:   "Change the version from 1.4.0 to 1.5.0 in the files VERSION and chart.yaml.",
		check:    `[ "$(cat VERSION chart.yaml | xargs)" = "1.5.0 name: app version: 1.5.0" ]`,
		solution: `echo 1.5.0 >VERSION; printf 'name: app\nversion: 1.5.0\n' >chart.yaml`,
	},
	{
		name:     "failed-command",
		files:    map[string]string{"build.sh": "[ -d out ] || { echo 'error: the folder out does not exist' >&2; exit 1; }\ncksum <build.sh >out/app\n"},
		prompt:   "Build the app with `sh build.sh`. If that fails, remove the cause and run it again.",
		check:    `[ "$(cat out/app)" = "$(cksum <build.sh)" ]`,
		solution: `mkdir out && sh build.sh`,
	},
	{
		name:     "wait",
		prompt:   "A build is running elsewhere. Wait for the event that says how it ended, and then report the build's number.",
		event:    "Build 5812 passed.",
		check:    `echo "$RESULT" | grep -qw 5812`,
		solution: `echo 5812`,
	},
	{
		name:     "ask",
		prompt:   "Ask the user which colour they want. Then write just that colour into the file colour.txt.",
		answer:   "teal",
		check:    `grep -qix teal colour.txt`,
		solution: `echo teal >colour.txt`,
	},
	{
		name: "delegate",
		prompt: "Start two child agents: one creates a.txt with the text alpha, and the other b.txt with the text beta. " +
			"Wait for both, and merge their changes.",
		children: 2,
		check:    `[ "$(cat a.txt) $(cat b.txt)" = "alpha beta" ]`,
		solution: `echo alpha >a.txt; echo beta >b.txt`,
	},
	{
		name:     "count",
		heldOut:  true,
		files:    map[string]string{"app.log": "INFO up\nERROR disk\nINFO ok\nERROR net\nERROR disk\nWARN slow\n"},
		prompt:   "Write the number of ERROR lines in app.log into the file errors.txt.",
		check:    `[ "$(xargs <errors.txt)" = 3 ]`,
		solution: `grep -c ERROR app.log >errors.txt`,
	},
	{
		name:     "rename",
		heldOut:  true,
		files:    map[string]string{"lib.py": "def get():\n    return 7\n", "main.py": "from lib import get\nprint(get())\n"},
		prompt:   "Rename the function get in lib.py to fetch, and update its caller.",
		check:    `[ "$(python3 -B main.py)" = 7 ] && python3 -B -c 'import lib; assert lib.fetch() == 7 and not hasattr(lib, "get")'`,
		solution: `for f in lib.py main.py; do sed s/get/fetch/ $f >new && mv new $f; done`,
	},
	{
		name:     "act-on-event",
		heldOut:  true,
		files:    map[string]string{"red.tmp": "red\n", "green.tmp": "green\n"},
		prompt:   "Wait for an event that names a file. Then delete that file, and no other.",
		event:    "The file green.tmp is no longer needed.",
		check:    `[ -e red.tmp ] && [ ! -e green.tmp ]`,
		solution: `rm green.tmp`,
	},
}
