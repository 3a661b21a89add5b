package mockmodel

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Where each API lists its tools, and where a tool names the parameters that it requires.
var (
	toolLists = []string{
		"tools", "tools.#.function", "toolConfig.tools.#.toolSpec",
		"tools.#.functionDeclarations|@flatten", "tools.#.function_declarations|@flatten",
	}
	requiredLists = []string{
		"parameters.required", "input_schema.required", "inputSchema.json.required",
		"parametersJsonSchema.required", "parameters_json_schema.required",
	}
)

// offered returns a tool's declaration in a request. Semantic Kernel puts a plugin's name before a tool's.
func offered(request gjson.Result, name string) gjson.Result {
	for _, list := range toolLists {
		for _, tool := range request.Get(list).Array() {
			if declared := tool.Get("name").Str; declared == name || strings.HasSuffix(declared, "-"+name) {
				return tool
			}
		}
	}
	return gjson.Result{}
}

// argumentsOf follows the tool's schema, because each framework names a sub-agent's parameter in its own way.
func argumentsOf(call Call, tool gjson.Result) map[string]string {
	arguments := map[string]string{}
	for _, list := range requiredLists {
		for _, parameter := range tool.Get(list).Array() {
			arguments[parameter.Str] = call.Value
		}
	}
	return arguments
}
