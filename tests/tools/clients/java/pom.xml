<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars that Workload.java runs with. Maven resolves fixed versions the same way each time. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hither.tests</groupId>
  <artifactId>jedis-workload</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>redis.clients</groupId>
      <artifactId>jedis</artifactId>
      <version>8.0.2</version>
    </dependency>
  </dependencies>
</project>
