package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
)

// quiet turns off each package's own telemetry, downloads and search for credentials.
var quiet = []string{
	"DO_NOT_TRACK=1", "ANONYMIZED_TELEMETRY=false", "AGNO_TELEMETRY=false", "AZURE_TELEMETRY_DISABLED=true",
	"CREWAI_DISABLE_TELEMETRY=true", "CREWAI_DISABLE_TRACKING=true", "CREWAI_DISABLE_VERSION_CHECK=true", "CREWAI_TRACING_ENABLED=false",
	"MLFLOW_DISABLE_TELEMETRY=true", "MLFLOW_MODEL_CATALOG_URI=", "TRACELOOP_TELEMETRY=false", "LANGFUSE_MEDIA_UPLOAD_ENABLED=false",
	"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "LITELLM_LOCAL_MODEL_COST_MAP=true",
	"AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true", "OTEL_METRICS_EXPORTER=none",
}

var dummyCredentials = []string{
	"OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy", "GOOGLE_API_KEY=dummy", "LANGSMITH_API_KEY=dummy",
	"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_DEFAULT_REGION=us-east-1", "AWS_REGION=us-east-1",
	"LANGFUSE_PUBLIC_KEY=dummy", "LANGFUSE_SECRET_KEY=dummy",
}

// agentEnv inherits only PATH, so that no real key reaches an agent.
func agentEnv(setup catalog.Setup, mockURL, home string, hidesContent bool) []string {
	env := slices.Concat(quiet, dummyCredentials, setup.Env, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OTEL_SERVICE_NAME=" + setup.Name,
		"OPENAI_BASE_URL=" + mockURL + "/v1", "OPENAI_API_BASE=" + mockURL + "/v1",
	})
	for _, name := range []string{
		"MOCK_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL", "LANGFUSE_BASE_URL", "LANGSMITH_ENDPOINT",
		"MLFLOW_TRACKING_URI",
	} {
		env = append(env, name+"="+mockURL)
	}
	if hidesContent {
		env = append(append(env, setup.Hide...), "HIDE_CONTENT=1")
	}
	return env
}

// agentCommand returns the command line of a set-up's agent.
func (o options) agentCommand(setup catalog.Setup) []string {
	folder := o.environment(setup)
	if !setup.IsJava() {
		return append([]string{filepath.Join(folder, "bin", "python"), source("python", "main.py"), setup.App}, setup.Tracing...)
	}
	return []string{
		"java", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(folder, "classes") + ":" + filepath.Join(folder, "dependency", "*"), "agent.Main",
		"--spring.application.name=" + setup.Name,
		"--spring.config.location=" + source("java", "application.properties") + "," + source("java", setup.Environment, "tracing.properties"),
	}
}
