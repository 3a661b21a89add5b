//go:build unix

package kafka

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// The names in the examples.
const (
	topic = "otlp_spans"
	group = "agent-contract"
)

const properties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
`

// broker is Apache Kafka, as one node in KRaft mode on loopback.
type broker struct {
	t                       *testing.T
	address, dir, classpath string
	process                 *exec.Cmd
	client                  *kgo.Client
}

func runBroker(t *testing.T, partitions int32) *broker {
	b := &broker{t: t, address: harness.FreeAddress(), dir: t.TempDir()}
	jars := filepath.Join(b.dir, "classpath")
	harness.Command(t, "broker", nil, "mvn", "--batch-mode", "--quiet", "dependency:build-classpath", "-Dmdep.outputFile="+jars)
	classpath, err := os.ReadFile(jars)
	require.NoError(t, err)
	b.classpath = string(classpath)
	harness.WriteFile(t, b.dir, "server.properties", fmt.Sprintf(properties, b.address, harness.FreeAddress()))
	out, err := b.java("kafka.tools.StorageTool", "format", "--config", "server.properties", "--cluster-id", "YWdlbnQtY29udHJhY3QtMQ").CombinedOutput()
	require.NoError(t, err, "%s", out)
	b.client, err = kgo.NewClient(kgo.SeedBrokers(b.address))
	require.NoError(t, err)
	t.Cleanup(func() {
		b.client.Close()
		if b.kill(); t.Failed() {
			log := b.log()
			t.Log("the end of the broker's log:\n", log[max(0, len(log)-3000):])
		}
	})
	b.start()

	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}}
	response, err := request.RequestWith(t.Context(), b.client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	return b
}

func (b *broker) java(arguments ...string) *exec.Cmd {
	command := exec.Command("java", slices.Concat([]string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", b.classpath}, arguments)...)
	command.Dir = b.dir
	return command
}

func (b *broker) log() string {
	text, err := os.ReadFile(filepath.Join(b.dir, "broker.log"))
	require.NoError(b.t, err)
	return string(text)
}

var started = regexp.MustCompile(`Kafka Server started`)

func (b *broker) start() {
	log, err := os.OpenFile(filepath.Join(b.dir, "broker.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(b.t, err)
	defer log.Close()
	before := len(b.log())
	process := b.java("kafka.Kafka", "server.properties")
	process.Stdout, process.Stderr = log, log
	require.NoError(b.t, process.Start())
	b.process = process
	harness.Await(b.t, "the broker", func() bool { return started.MatchString(b.log()[before:]) })
}

func (b *broker) kill() {
	if b.process != nil {
		_ = b.process.Process.Kill() // It fails only if the process has ended.
		_ = b.process.Wait()
		b.process = nil
	}
}

// growTo adds partitions, and waits for the rebalance that hands them out.
func (b *broker) growTo(partitions int32) {
	before := b.rebalances()
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}
	response, err := request.RequestWith(b.t.Context(), b.client)
	require.NoError(b.t, err)
	require.NoError(b.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	harness.Await(b.t, "a rebalance", func() bool { return b.rebalances() > before })
}

// awaitMembers waits until the group is stable with so many.
func (b *broker) awaitMembers(members int) {
	harness.Await(b.t, fmt.Sprint("a stable group of ", members), func() bool {
		ctx, cancel := context.WithTimeout(b.t.Context(), 5*time.Second)
		defer cancel()
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups = []string{group}
		response, err := request.RequestWith(ctx, b.client)
		return err == nil && len(response.Groups) == 1 && response.Groups[0].State == "Stable" && len(response.Groups[0].Members) == members
	})
}

// No request gives a classic group's generation to one that is not a member.
var stabilized = regexp.MustCompile(`Stabilized group ` + group + ` generation \d+`)

// rebalances counts the generations of the group that had members.
func (b *broker) rebalances() int { return len(slices.Compact(stabilized.FindAllString(b.log(), -1))) }
