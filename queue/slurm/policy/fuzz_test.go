package policy

import (
	"reflect"
	"strings"
	"testing"

	"allot/cluster/fuzztest"
	"allot/queue/slurm/tool"
)

func FuzzALineOfSlurmsIsReadTheSameTwice(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, line string) {
		once, twice := newReading(), newReading()
		for _, r := range []*reading{once, twice, twice} {
			for _, read := range []func(string){func(text string) { r.config = tool.Config(text) }, r.readAssociation, r.readUser, r.readQOS, r.readPartition, r.readReservation, r.readNode} {
				read(line)
			}
		}
		if !reflect.DeepEqual(once, twice) {
			t.Errorf("%.200q is read as %.300v, and then as %.300v", line, once.things, twice.things)
		}
		for name, members := range once.members {
			if written := once.things[partitionKey(name)][nodeList]; len(nodesOf(written)) != len(members) {
				t.Errorf("the %d nodes in %.200q are written as %.200q", len(members), line, written)
			}
		}
	},
		"lab|ann||root|10|normal,high|normal|gres/gpu=4,mem=187.50G|5|9",
		"high|10|1.500000|00:05:00||normal|DenyOnLimit"+strings.Repeat("|", 8),
		"PartitionName=gpu AllowAccounts=b,a Nodes=n[1-4],m7 MaxTime=UNLIMITED",
		"ReservationName=r StartTime=1700000000 EndTime=1700003600 Nodes=n1 Accounts=lab",
	)
}
