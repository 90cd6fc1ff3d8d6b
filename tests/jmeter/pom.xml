<?xml version="1.0" encoding="UTF-8"?>
<!-- The parts of JMeter that the comparison needs. `install` lays them out as JMeter's own archive does. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>plimsoll</groupId>
  <artifactId>jmeter</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <jmeter>5.6.3</jmeter>
  </properties>
  <dependencies>
    <dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter</artifactId><version>${jmeter}</version></dependency>
    <dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter_config</artifactId><version>${jmeter}</version></dependency>
    <dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter_components</artifactId><version>${jmeter}</version></dependency>
    <dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter_functions</artifactId><version>${jmeter}</version></dependency>
    <dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter_http</artifactId><version>${jmeter}</version></dependency>
  </dependencies>
</project>
