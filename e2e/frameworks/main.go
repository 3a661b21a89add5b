// Frameworks runs real agent frameworks under agentcontract run, against a mock model whose counters are the truth.
//
//	frameworks [-record] [-newest] [SETUP...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

type options struct {
	record, newest bool
	cache, cli     string
}

// isolatedVariable is set in the second phase, which has no network. It lists the environments that did not install.
const isolatedVariable = "FRAMEWORKS_ISOLATED"

func main() {
	log.SetFlags(0)
	var o options
	flag.BoolVar(&o.record, "record", false, "rewrite the recordings in testdata/frameworks")
	flag.BoolVar(&o.newest, "newest", false, "try the newest Python packages; with -record, pin them")
	flag.StringVar(&o.cache, "cache", harness.Path(".build", "frameworks"), "the absolute path of a folder for environments and logs")
	flag.StringVar(&o.cli, "cli", harness.CLI, "the absolute path of agentcontract")
	flag.Parse()
	setups, err := choose(flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	if missing, isolated := os.LookupEnv(isolatedVariable); isolated {
		err = o.playAll(setups, strings.Fields(missing))
	} else {
		err = isolate(o.installAll(setups))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// choose returns the named set-ups, or all.
func choose(names []string) (chosen []catalog.Setup, err error) {
	all, err := catalog.Setups()
	if err != nil || len(names) == 0 {
		return all, err
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(s catalog.Setup) bool { return s.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("no set-up is named %q; catalog/setups.yaml lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// installAll returns the environments that would not install.
func (o options) installAll(setups []catalog.Setup) (missing []string) {
	tried := map[string]bool{}
	for _, setup := range setups {
		if tried[setup.Environment] {
			continue
		}
		tried[setup.Environment] = true
		log.Println("Installing", setup.Environment)
		if err := o.install(setup); err != nil {
			log.Println(err)
			missing = append(missing, setup.Environment)
		}
	}
	return missing
}

// isolate starts this program again in a network namespace that has only loopback, so that no agent can call out.
func isolate(missing []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command("unshare", slices.Concat(
		[]string{"--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$0" "$@"`, self}, os.Args[1:])...)
	command.Env = append(os.Environ(), isolatedVariable+"="+strings.Join(missing, " "))
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

func (o options) playAll(setups []catalog.Setup, missing []string) error {
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		return errors.Join(errors.New("agents run only where there is no network but loopback"), err)
	}
	var passed, explained, failed, skipped int
	for _, setup := range setups {
		scenarios, err := scenariosOf(setup)
		if err != nil {
			return err
		}
		if slices.Contains(missing, setup.Environment) {
			fmt.Printf("skip %s: it did not install\n", setup.Name)
			skipped += len(scenarios)
			continue
		}
		for _, r := range o.playSetup(setup, scenarios) {
			switch name := setup.Name + "/" + r.scenario; {
			case r.problem != nil:
				fmt.Printf("FAIL %s: %s\n", name, strings.ReplaceAll(r.problem.Error(), "\n", "; "))
				failed++
			case r.detail != "":
				fmt.Printf("ok   %s: %s\n", name, r.detail)
				passed, explained = passed+1, explained+1
			default:
				fmt.Printf("ok   %s\n", name)
				passed++
			}
		}
	}
	fmt.Printf("%d runs equal the mock's counters, and in %d a finding says why not.\n", passed-explained, explained)
	fmt.Printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped)
	if failed+skipped > 0 {
		return errors.New("not every run passed")
	}
	return nil
}

// playSetup starts the agent twice, because content is turned off for a whole process.
func (o options) playSetup(setup catalog.Setup, scenarios []scenario) (all []result) {
	for _, hidesContent := range []bool{false, true} {
		group := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return s.hidesContent != hidesContent })
		if len(group) == 0 {
			continue
		}
		results, err := o.play(setup, group)
		all = append(all, results...)
		for _, s := range group[len(results):] {
			all = append(all, result{scenario: s.name, problem: err})
		}
	}
	return all
}
