package portal

// Permission is something that a person may be allowed to do.
type Permission int

// The permissions. The rules below say who has each.
const (
	ViewCluster Permission = iota + 1
	ViewOwnPages
	ManageOwnAccess
	IssueCredentials

	SubmitJobs
	ViewJobDetails
	ViewJobContents
	EnterJob
	BrowseJobFolder
	StopJob
	EditJob
	OpenJupyter
	OverrideHold
	AskForTime
	ExtendJob
	ManageNodes
	Intervene

	ReuseJob
	KeepOwnTemplates
	ViewRepoTemplates
	AddRepoTemplate
	CurateRepoTemplates
	CurateSiteTemplates

	Reserve
	DecideReservation
	AskOverride
	DecideOverride

	ViewAccount
	AskToJoin
	ChangeOwnMembership
	ManageMembers
	ManageRepos
	AppointManagers
	ManageFacilities
	NameInPublic
	ViewPeople
	ManagePeople

	RequestHours
	SplitHours
	GrantHours

	ProposePurchase
	ViewRequest
	EditRequest
	CommentOnRequest
	WithdrawRequest
	DecideRequest
	RunWhatIf

	ViewGrantRecords
	ReportMilestone
	AskExtension
	ManageGrants
	ExportOutputs

	ViewProperty
	ManageProperty

	ViewAnalytics
	ImportHistory
	ManageWalls

	AskTechstaff
	ViewThread
	WriteInThread

	ViewSettings
	ChangeSettings
	ViewAudit
	ViewMetrics
	BackUp
)

// rule says who has a permission.
type rule struct {
	action string // completes "only … can"
	who    standing
	// reads marks what an auditor may do as well as anyone: it changes nothing but their own sign-ins and notices.
	reads bool
	// inJob marks what a running job's token may do.
	inJob bool
}

// rules is the whole of who may do what. A permission without a rule is nobody's.
var rules = map[Permission]rule{
	ViewCluster:      {action: "see the cluster", who: signedIn, reads: true, inJob: true},
	ViewOwnPages:     {action: "open this", who: signedIn, reads: true},
	ManageOwnAccess:  {action: "manage these sign-ins, tokens and notices", who: self | techstaff, reads: true},
	IssueCredentials: {action: "make credentials for a node or for someone else", who: techstaff},

	SubmitJobs:      {action: "submit jobs", who: signedIn, inJob: true},
	ViewJobDetails:  {action: "see this job's details", who: self | member | lead | labAdmin | manager | auditor | techstaff, reads: true, inJob: true},
	ViewJobContents: {action: "read this job's script and output", who: self | techstaff, reads: true, inJob: true},
	EnterJob:        {action: "open a terminal in this job", who: self, inJob: true},
	BrowseJobFolder: {action: "browse this job's folder", who: self, reads: true},
	StopJob:         {action: "cancel, hold or release this job", who: self | manager | techstaff, inJob: true},
	EditJob:         {action: "edit or requeue this job", who: self | techstaff, inJob: true},
	OpenJupyter:     {action: "open this job's JupyterLab", who: self, inJob: true},
	OverrideHold:    {action: "change a hold that techstaff placed", who: techstaff},
	AskForTime:      {action: "ask for more time for this job", who: self, inJob: true},
	ExtendJob:       {action: "give a running job more time", who: techstaff},
	ManageNodes:     {action: "take hardware out of service or put it back", who: techstaff},
	Intervene:       {action: "pause scheduling, suspend people or make announcements", who: techstaff},

	ReuseJob:            {action: "submit this job again, or save it as a template", who: self, inJob: true},
	KeepOwnTemplates:    {action: "keep templates", who: self, inJob: true},
	ViewRepoTemplates:   {action: "see this repo's templates", who: member | lead | labAdmin | manager | techstaff},
	AddRepoTemplate:     {action: "share a template in this repo", who: member | lead | labAdmin | manager | techstaff},
	CurateRepoTemplates: {action: "change someone else's template in this repo", who: lead | labAdmin | manager | techstaff},
	CurateSiteTemplates: {action: "change the site's templates", who: techstaff},

	Reserve:           {action: "reserve nodes for this account", who: manager | techstaff},
	DecideReservation: {action: "decide on a reservation", who: techstaff},
	AskOverride:       {action: "ask for an emergency override for this account", who: lead | labAdmin | manager | techstaff},
	DecideOverride:    {action: "decide on an emergency override", who: techstaff},

	ViewAccount:         {action: "see this account's people and hours", who: member | lead | labAdmin | manager | auditor | techstaff, reads: true},
	AskToJoin:           {action: "ask to join", who: signedIn},
	ChangeOwnMembership: {action: "choose a default account, leave one, or withdraw this request", who: self},
	ManageMembers:       {action: "change who is in this account", who: lead | labAdmin | manager | techstaff},
	ManageRepos:         {action: "create and archive this facility's repos, and name their leads", who: labAdmin | manager | techstaff},
	AppointManagers:     {action: "name this facility's managers and lab administrators", who: manager | techstaff},
	ManageFacilities:    {action: "create and archive facilities", who: techstaff},
	NameInPublic:        {action: "choose whether public pages name this facility", who: manager | techstaff},
	ViewPeople:          {action: "list people", who: auditor | techstaff, reads: true},
	ManagePeople:        {action: "change people's accounts", who: techstaff},

	RequestHours: {action: "ask for hours for this account", who: lead | labAdmin | manager | techstaff},
	SplitHours:   {action: "split this facility's hours among its repos", who: labAdmin | manager | techstaff},
	GrantHours:   {action: "grant hours", who: techstaff},

	ProposePurchase:  {action: "request hardware", who: signedIn},
	ViewRequest:      {action: "see this request", who: self | inFacility | labAdmin | manager | auditor | techstaff, reads: true},
	EditRequest:      {action: "change this request", who: self | manager},
	CommentOnRequest: {action: "comment on this request", who: self | inFacility | labAdmin | manager | techstaff},
	WithdrawRequest:  {action: "withdraw this request", who: self | manager},
	DecideRequest:    {action: "decide on a request", who: techstaff},
	RunWhatIf:        {action: "run a what-if on this request", who: self | inFacility | labAdmin | manager | techstaff},

	ViewGrantRecords: {action: "see this grant's statement and records", who: inFacility | labAdmin | manager | auditor | techstaff, reads: true},
	ReportMilestone:  {action: "report on this grant's milestones", who: labAdmin | manager | techstaff},
	AskExtension:     {action: "ask to extend this grant", who: manager | techstaff},
	ManageGrants:     {action: "assign, change and review priority grants", who: techstaff},
	ExportOutputs:    {action: "list every grant's outputs", who: auditor | techstaff, reads: true},

	ViewProperty:   {action: "see this hardware's records", who: labAdmin | manager | auditor | techstaff, reads: true},
	ManageProperty: {action: "change hardware's records", who: techstaff},

	ViewAnalytics: {action: "see these analytics", who: self | member | lead | labAdmin | manager | auditor | techstaff, reads: true},
	ImportHistory: {action: "import another cluster's history", who: techstaff},
	ManageWalls:   {action: "make and revoke wall displays", who: techstaff},

	AskTechstaff:  {action: "ask techstaff", who: signedIn},
	ViewThread:    {action: "read this thread", who: self | auditor | techstaff, reads: true},
	WriteInThread: {action: "write in this thread", who: self | techstaff},

	ViewSettings:   {action: "see the site's settings", who: auditor | techstaff, reads: true},
	ChangeSettings: {action: "change the site's settings", who: techstaff},
	ViewMetrics:    {action: "read the metrics", who: auditor | techstaff, reads: true},
	BackUp:         {action: "back the database up", who: techstaff},
	ViewAudit:      {action: "read the audit log", who: auditor | techstaff, reads: true},
}
