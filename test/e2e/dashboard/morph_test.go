//go:build e2e

package dashboard

import (
	"testing"

	"agentrun.dev/agentrun/test/harness"
)

// reorderings leaves in window.faults each way in which an update of a list goes wrong, for seeded changes.
const reorderings = `import("/assets/morph.js").then(({morph}) => {
	let seed = 1;
	const random = (below) => (seed = seed * 48271 % 2147483647) % below;
	const html = (rows) => rows.map((row) => '\n<button id="row-' + row + '">' + row + "</button>").join("");
	const list = document.body.appendChild(document.createElement("div"));
	const observer = new MutationObserver(() => {});
	observer.observe(list, {childList: true});
	const update = (rows) => {
		morph(list, html(rows));
		if (list.innerHTML !== html(rows)) faults.push("want " + rows + ", got " + list.textContent);
		return observer.takeRecords().flatMap((record) => [...record.addedNodes]).filter((node) => node.id).length;
	};
	const faults = [], rows = [...Array(30).keys()];
	update(rows);
	for (let round = 0; round < 100; round++) {
		rows.splice(random(30), 0, ...rows.splice(random(30), 1));
		const moved = update(rows);
		if (moved > 1) faults.push("one row changed its place, and " + moved + " were moved");
	}
	for (let round = 0; round < 100; round++) {
		const focused = list.children[random(list.children.length)];
		focused.focus();
		const shuffled = rows.filter((row) => "row-" + row === focused.id || random(4)).map((row) => [random(1000), row]).sort(([a], [b]) => a - b);
		update(shuffled.map(([, row]) => row));
		if (document.activeElement !== focused) faults.push(focused.id + " lost the focus");
	}
	window.faults = faults;
}) && true`

func TestAnUpdateMovesOnlyTheRowsThatChangedPlaceAndKeepsTheFocus(t *testing.T) {
	t.Parallel()
	p := open(t, harness.New(t))
	p.holds(reorderings)
	for _, fault := range await(p, "the outcome", "window.faults", func(faults []string) bool { return faults != nil }) {
		t.Error(fault)
	}
}
