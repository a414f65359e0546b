<?xml version='1.0' encoding='utf-8'?>
<net name="super_resolution" version="7">
  <layers>
    <layer id="0" name="picture" type="Input">
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="1" name="normalise" type="Power">
      <data power="1" scale="0.0078125" shift="-1" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="2" name="convolution0" type="Convolution">
      <data kernel="3,3" strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="1,1" group="1" output="32" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
      <blobs>
        <weights offset="0" size="3456" precision="FP32" />
        <biases offset="3456" size="128" precision="FP32" />
      </blobs>
    </layer>
    <layer id="3" name="relu0" type="ReLU">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="4" name="convolution1" type="Convolution">
      <data kernel="3,3" strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="1,1" group="1" output="32" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
      <blobs>
        <weights offset="3584" size="36864" precision="FP32" />
        <biases offset="40448" size="128" precision="FP32" />
      </blobs>
    </layer>
    <layer id="5" name="relu1" type="ReLU">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="6" name="convolution2" type="Convolution">
      <data kernel="3,3" strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="1,1" group="1" output="32" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
      <blobs>
        <weights offset="40576" size="36864" precision="FP32" />
        <biases offset="77440" size="128" precision="FP32" />
      </blobs>
    </layer>
    <layer id="7" name="relu2" type="ReLU">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="8" name="convolution3" type="Convolution">
      <data kernel="3,3" strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="1,1" group="1" output="32" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
      <blobs>
        <weights offset="77568" size="36864" precision="FP32" />
        <biases offset="114432" size="128" precision="FP32" />
      </blobs>
    </layer>
    <layer id="9" name="relu3" type="ReLU">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="10" name="detail" type="Deconvolution">
      <data kernel="4,4" strides="2,2" dilations="1,1" pads_begin="1,1" pads_end="1,1" group="1" output="3" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>32</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </output>
      <blobs>
        <weights offset="114560" size="6144" precision="FP32" />
      </blobs>
    </layer>
    <layer id="11" name="bilinear" type="Resample">
      <data type="caffe.ResampleParameter.LINEAR" antialias="0" factor="2" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </output>
    </layer>
    <layer id="12" name="sum" type="Eltwise">
      <data operation="sum" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </input>
      <output>
        <port id="2" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </output>
    </layer>
    <layer id="13" name="enlarged" type="Clamp">
      <data min="0" max="255" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>256</dim>
          <dim>256</dim>
        </port>
      </output>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
    <edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
    <edge from-layer="2" from-port="1" to-layer="3" to-port="0" />
    <edge from-layer="3" from-port="1" to-layer="4" to-port="0" />
    <edge from-layer="4" from-port="1" to-layer="5" to-port="0" />
    <edge from-layer="5" from-port="1" to-layer="6" to-port="0" />
    <edge from-layer="6" from-port="1" to-layer="7" to-port="0" />
    <edge from-layer="7" from-port="1" to-layer="8" to-port="0" />
    <edge from-layer="8" from-port="1" to-layer="9" to-port="0" />
    <edge from-layer="9" from-port="1" to-layer="10" to-port="0" />
    <edge from-layer="0" from-port="0" to-layer="11" to-port="0" />
    <edge from-layer="10" from-port="1" to-layer="12" to-port="0" />
    <edge from-layer="11" from-port="1" to-layer="12" to-port="1" />
    <edge from-layer="12" from-port="2" to-layer="13" to-port="0" />
  </edges>
</net>
