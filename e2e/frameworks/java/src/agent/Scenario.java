package agent;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the mock tells an agent to do, and what the agent tells it back. */
public record Scenario(String api, String model, boolean stream, boolean subagent) {
  public static final String MOCK_URL = System.getenv("MOCK_URL");
  public static final String PROMPT = "What is the weather?";
  private static final HttpClient CLIENT = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /** Plays each scenario that the mock hands out. */
  public static void playAll(Consumer<Scenario> agent) {
    for (String json = tell("next", ""); !json.isEmpty(); json = tell("next", "")) {
      try {
        agent.accept(new Scenario(field(json, "api"), field(json, "model"), flag(json, "stream"), flag(json, "subagent")));
      } catch (RuntimeException error) {
        error.printStackTrace();
        tell("raised", "error=" + error.getClass().getSimpleName());
      }
    }
  }

  /** The body of the tool get_weather. */
  public static String weather(String city) {
    tell("ran", "tool=get_weather&value=" + city);
    if (city.equals("Atlantis")) {
      throw new IllegalArgumentException("no such city");
    }
    return "sunny";
  }

  // The two versions of Spring share no JSON library, and the object is flat.
  private static String field(String json, String name) {
    Matcher matcher = Pattern.compile("\"" + name + "\":\"?([^\",}]*)").matcher(json);
    if (!matcher.find()) {
      throw new IllegalArgumentException("no " + name + " in " + json);
    }
    return matcher.group(1);
  }

  private static boolean flag(String json, String name) {
    return Boolean.parseBoolean(field(json, name));
  }

  private static String tell(String event, String form) {
    HttpRequest request = HttpRequest.newBuilder(URI.create(MOCK_URL + "/stage/" + event))
        .header("Content-Type", "application/x-www-form-urlencoded")
        .POST(HttpRequest.BodyPublishers.ofString(form))
        .build();
    try {
      return CLIENT.send(request, HttpResponse.BodyHandlers.ofString()).body();
    } catch (IOException | InterruptedException error) {
      throw new IllegalStateException("the mock did not answer", error);
    }
  }
}
