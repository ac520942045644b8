package doctor

import (
	"context"
	"fmt"
	"strings"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (d doctor) room(ctx context.Context) finding {
	gateway, err := d.Gateway(ctx)
	var measured *pb.MeasureStoreResponse
	if err == nil {
		measured, err = gateway.MeasureStore(ctx, d.namespace)
	}
	if err != nil {
		// The checks of the gateway and of rights say how to mend this.
		return finding{verdict: warning, text: "not checked: " + err.Error()}
	}
	return judgeRoom(d.namespace, measured)
}

func judgeRoom(namespace string, measured *pb.MeasureStoreResponse) finding {
	text := "this namespace holds " + describe(measured.GetUsed())
	if share := measured.GetShare(); share.GetBytes() > 0 {
		text += "; its share is " + describe(share)
	}
	if total := measured.GetVolumeTotal(); total.GetBytes() > 0 {
		text += fmt.Sprintf("; the volume of %s has room for %s", output.Bytes(total.GetBytes()), describe(measured.GetVolumeFree()))
	}
	found := finding{verdict: warning, text: "it is filling up: " + text}
	switch {
	case measured.GetShortage() != "":
		found = finding{verdict: broken, text: "new runs are held, since " + measured.GetShortage() + ": " + text}
	case !measured.GetLow():
		return finding{verdict: good, text: text}
	}
	mend := []string{"delete runs, set ttlSecondsAfterDone, or have an administrator enlarge the store."}
	for _, tree := range measured.GetLargest() {
		state := "NOT done"
		if tree.GetDone() {
			state = "done"
		}
		mend = append(mend, fmt.Sprintf("kubectl -n %s delete agentrun %s  # %s, %s", namespace, tree.GetRoot(), describe(tree.GetUsed()), state))
	}
	found.mend = strings.Join(mend, "\n")
	return found
}

func describe(amount *pb.MeasureStoreResponse_Amount) string {
	if amount.GetFiles() == 0 {
		return output.Bytes(amount.GetBytes())
	}
	return fmt.Sprintf("%s in %d files", output.Bytes(amount.GetBytes()), amount.GetFiles())
}
