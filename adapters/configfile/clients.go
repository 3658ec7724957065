package configfile

import "path/filepath"

// Format is one client's way to write a config file.
type Format string

// The formats.
const (
	Native        Format = "mcpvisor"
	Hermes        Format = "hermes"
	ClaudeDesktop Format = "claude-desktop"
	ClaudeCode    Format = "claude-code"
	Cursor        Format = "cursor"
	VSCode        Format = "vscode"
	Gemini        Format = "gemini"
	Codex         Format = "codex"
	Windsurf      Format = "windsurf"
	Cline         Format = "cline"
	Roo           Format = "roo"
	OpenCode      Format = "opencode"
	Zed           Format = "zed"
)

// Client is another program whose config files can be read.
type Client struct {
	Format Format
	// Name is what its makers call it.
	Name string
	// UserFiles are absolute paths. The files need not exist.
	UserFiles []string
	// ProjectFiles are relative to a project's folder.
	ProjectFiles []string
}

// Clients says where other programs keep their servers, given the user's home
// folder and the one that os.UserConfigDir returns.
func Clients(home, appData string) []Client {
	const (
		extensions = "Code/User/globalStorage/"
		// Windows keeps a packaged app's writes to %APPDATA% here.
		claudePackage = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/"
	)
	in := func(folder string, files ...string) []string {
		for i, file := range files {
			files[i] = filepath.Join(folder, file)
		}
		return files
	}
	return []Client{
		{Hermes, "Hermes Agent", in(home, ".hermes/config.yaml"), nil},
		{ClaudeDesktop, "Claude Desktop", append(in(home, claudePackage+"Claude/claude_desktop_config.json"),
			in(appData, "Claude/claude_desktop_config.json")...), nil},
		{ClaudeCode, "Claude Code", in(home, ".claude.json"), in("", ".mcp.json")},
		{Cursor, "Cursor", in(home, ".cursor/mcp.json"), in("", ".cursor/mcp.json")},
		{VSCode, "VS Code", in(appData, "Code/User/mcp.json"), in("", ".vscode/mcp.json")},
		{Gemini, "Gemini CLI", in(home, ".gemini/settings.json"), in("", ".gemini/settings.json")},
		{Codex, "Codex", in(home, ".codex/config.toml"), in("", ".codex/config.toml")},
		{Windsurf, "Windsurf", append(in(appData, "devin/mcp_config.json"),
			in(home, ".config/devin/mcp_config.json", ".codeium/windsurf/mcp_config.json", ".codeium/mcp_config.json")...), nil},
		{Cline, "Cline", append(in(home, ".cline/data/settings/cline_mcp_settings.json"),
			in(appData, extensions+"saoudrizwan.claude-dev/settings/cline_mcp_settings.json")...), nil},
		{Roo, "Roo Code", in(appData, extensions+"rooveterinaryinc.roo-cline/settings/mcp_settings.json"), in("", ".roo/mcp.json")},
		{OpenCode, "OpenCode", in(home, ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"), in("", "opencode.json", "opencode.jsonc")},
		{Zed, "Zed", append(in(home, ".config/zed/settings.json"), in(appData, "Zed/settings.json")...), in("", ".zed/settings.json")},
	}
}
