package agent;

import io.micrometer.observation.ObservationRegistry;
import org.springframework.ai.anthropic.AnthropicChatModel;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

/** An agent that builds on both Spring AI 1.1 and 2.0. */
@SpringBootApplication
public class Main {
  public static class Weather {
    @Tool(name = "get_weather", description = "Get the weather.")
    public String getWeather(String city) {
      return Scenario.weather(city);
    }
  }

  public record Researcher(ChatClient client) {
    @Tool(description = "Ask the researcher.")
    public String researcher(String question) {
      return client.prompt(question).tools(new Weather()).call().content();
    }
  }

  private static void run(ApplicationContext context, Scenario s) {
    ChatModel model = s.api().equals("anthropic") ? context.getBean(AnthropicChatModel.class) : context.getBean(OpenAiChatModel.class);
    ChatClient client = ChatClient.create(model, context.getBean(ObservationRegistry.class));
    Object tools = s.subagent() ? new Researcher(client) : new Weather();
    var request = client.prompt(Scenario.PROMPT).tools(tools);
    if (s.stream()) {
      request.stream().content().blockLast();
    } else {
      request.call().content();
    }
  }

  public static void main(String[] arguments) {
    try (ConfigurableApplicationContext context = SpringApplication.run(Main.class, arguments)) {
      Scenario.playAll(s -> run(context, s));
    }
    System.exit(0); // The HTTP clients keep idle threads.
  }
}
