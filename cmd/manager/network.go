package main

import (
	"flag"
	"fmt"
	"net/netip"

	"agentrun.dev/agentrun/internal/manager/netpolicy"
)

// networkFlags defines the flags on workers' egress. Once they are parsed, read returns the addresses to block.
func networkFlags() (read func() []netip.Prefix) {
	blocked := netpolicy.MetadataAddresses
	block := flag.Bool("block-cloud-metadata", true, "Keep workers from the cloud's metadata addresses with a NetworkPolicy that allows all else. "+
		"Turn it off where policies of another kind, such as Cilium's or Calico's, restrict workers' egress.")
	flag.Func("extra-metadata-addresses", "Further CIDRs to block as metadata addresses, with commas between.", func(list string) error {
		for _, text := range splitList(list) {
			prefix, err := netip.ParsePrefix(text)
			if err != nil || prefix.Bits() == 0 {
				return fmt.Errorf("%q is not a range such as 192.0.2.1/32", text)
			}
			blocked = append(blocked, prefix.Masked())
		}
		return nil
	})
	return func() []netip.Prefix {
		if !*block {
			return nil
		}
		return blocked
	}
}
