package meter

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"allot/agent/protocol"
	"allot/agent/supervisor"
	"allot/cluster"
)

// softwareFile is in an attempt's folder, so that what was seen outlasts the agent.
const softwareFile = "software"

// maxEnvironment is how much of a process's environment is searched.
const maxEnvironment = 1 << 20

var ownProgram = sync.OnceValue(func() string {
	program, _ := os.Executable() // if it is unknown, srun counts as a job's program
	return program
})

// SoftwareOf returns what the attempt in a folder was started with and has been seen to run.
func SoftwareOf(folder supervisor.Folder, launch *protocol.Launch) []cluster.Software {
	software := append(readNoted(folder), inEnvironment(protocol.Convert[string](launch.Env), false)...)
	return cluster.CleanSoftware(append(software, cluster.Software{Kind: cluster.SoftwareImage, Name: imageName(string(launch.Image))}))
}

func readNoted(folder supervisor.Folder) (software []cluster.Software) {
	text, _ := os.ReadFile(filepath.Join(string(folder), softwareFile)) // missing until something is seen
	_ = json.Unmarshal(text, &software)                                 // the same
	return software
}

// noteSoftware looks once at each process, and again when it has become another program.
func (a *attempt) noteSoftware(members []process) {
	found, inspected := slices.Clone(a.software), make(map[int]string, len(members))
	for _, p := range members {
		inspected[p.pid] = p.name
		if name, seen := a.inspected[p.pid]; !seen || name != p.name {
			found = append(found, a.inspect(p.pid)...)
		}
	}
	if a.inspected, found = inspected, cluster.CleanSoftware(found); len(found) == len(a.software) {
		return
	}
	a.software = found
	file := filepath.Join(string(a.folder), softwareFile)
	if text, err := json.Marshal(found); err == nil && os.WriteFile(file+".new", text, 0o600) == nil {
		_ = os.Rename(file+".new", file) // the attempt may have ended, and its folder gone
	}
}

// inspect takes the program from the kernel's record of it. Arguments can hold secrets, and are never read.
func (a *attempt) inspect(pid int) []cluster.Software {
	program, err := os.Readlink(procPath(pid, "exe"))
	if program = strings.TrimSuffix(program, " (deleted)"); err != nil || program == ownProgram() || !a.owns(pid) {
		return nil
	}
	found := []cluster.Software{{Kind: cluster.SoftwareProgram, Name: path.Base(program)}}
	file, err := os.Open(procPath(pid, "environ"))
	if err != nil {
		return found
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxEnvironment)) // it may have just ended
	pairs := strings.Split(string(text), "\x00")
	return append(found, inEnvironment(pairs[:len(pairs)-1], !a.hasImage)...) // the last is empty, or cut short
}

// inEnvironment finds the modules that are loaded, and if asked the image that Apptainer has entered.
func inEnvironment(pairs []string, withImage bool) (found []cluster.Software) {
	for _, pair := range pairs {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "LOADEDMODULES":
			for module := range strings.SplitSeq(value, ":") {
				if path.IsAbs(module) { // one of the user's own, loaded by its path
					module = path.Base(module)
				}
				found = append(found, cluster.Software{Kind: cluster.SoftwareModule, Name: module})
			}
		case withImage && (name == "APPTAINER_NAME" || name == "SINGULARITY_NAME"):
			found = append(found, cluster.Software{Kind: cluster.SoftwareImage, Name: imageName(value)})
		}
	}
	return found
}

// imageName drops a path's folders, and what in a URI could be a credential.
func imageName(image string) string {
	scheme, rest, isURI := strings.Cut(image, "://")
	if !isURI {
		image = strings.TrimRight(image, "/")
		return image[strings.LastIndex(image, "/")+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	if host, _, hasPath := strings.Cut(rest, "/"); hasPath {
		rest = rest[strings.LastIndex(host, "@")+1:]
	}
	return scheme + "://" + rest
}
