<?xml version="1.0"?>
<!-- Room in shared memory for camera-sized clouds. The segmentation node loads this by itself.
     For a sensor's driver, name it in FASTRTPS_DEFAULT_PROFILES_FILE; from Kilted on, in FASTDDS_DEFAULT_PROFILES_FILE. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="fewshot" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>roomy_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
