cat >Main.java <<'END'
import java.net.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.stream.*;

public class Main {
    public static void main(String[] arguments) throws Exception {
        System.out.println(LongStream.range(0, 3_000_000).parallel().boxed().collect(Collectors.summingLong(n -> n)));
        System.out.println(java.security.MessageDigest.getInstance("SHA-256").digest()[0]);
        System.out.println(javax.net.ssl.SSLContext.getDefault().getProtocol() + java.util.UUID.randomUUID().version());
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
        try (var file = FileChannel.open(Files.writeString(Path.of("data"), "text"), StandardOpenOption.READ)) {
            System.out.println(file.lock(0, 4, true).isValid() + " " + file.map(FileChannel.MapMode.READ_ONLY, 0, 4).get());
        }
        try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
             var client = new Socket(server.getInetAddress(), server.getLocalPort())) {
            client.getOutputStream().write(7);
            System.out.println(server.accept().getInputStream().read());
        }
    }
}
END
java Main.java
